"""The routes. All that reads a file or asks the cluster is done in a thread."""

from jupyter_server.auth.decorator import authorized
from jupyter_server.utils import ensure_async
from tornado import web

from elyra_shm.server.handler import Handler
from elyra_shm.server.measurements import MOST_RUNNING, NodeMeasurement, prepare_measurement
from elyra_shm.server.reading import read_runs
from elyra_shm.server.report import report_of


class CheckHandler(Handler):
    """All that the editor shows of a pipeline. It is asked at each key, and asks no cluster."""

    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        question = await self.read_question()
        reading = self.shared.readings.last_of(question)
        permission = self.authorizer.is_authorized(self, self.current_user, "read", "kernels")
        may_see_jobs = await ensure_async(permission)
        measurements = self.shared.measurements.latest if may_see_jobs else ()
        await self.reply(await self.in_thread(lambda: report_of(question, reading, measurements)))


class RunsHandler(Handler):
    """Reads a pipeline's runs from the cluster, and keeps them for the checks that follow."""

    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        question = await self.read_question()
        slot = self.shared.readings.slot_for(question)
        async with slot.turn:
            reading = await self.in_thread(
                lambda: read_runs(question, slot.reading), self.shared.cluster_threads
            )
            slot.reading = reading
        await self.reply(reading.reply)


class RenamedHandler(Handler):
    """Lets an open pipeline keep its runs and its measurements under its new name."""

    @web.authenticated
    @authorized(action="write", resource="contents")
    async def post(self) -> None:
        body = await self.read_body()
        old_path = self.path_in(body, "old_path")
        new_path = self.path_in(body, "path")
        self.shared.readings.rename(old_path, new_path)
        self.shared.measurements.rename(old_path, new_path)
        await self.reply({})


class StartHandler(Handler):
    """Starts to measure a node, unless that is under way."""

    # It runs the user's code, so it takes what starting a kernel and running code in it take.
    @web.authenticated
    @authorized(action="write", resource="kernels")
    @authorized(action="execute", resource="kernels")
    async def post(self) -> None:
        question = await self.read_question()
        measurement = await self.in_thread(lambda: prepare_measurement(question))
        running = self.shared.measurements.running
        same = next((each for each in running if each.subject == measurement.subject), None)
        if same:
            await self.reply({"id": same.id})
            return
        if len(running) >= MOST_RUNNING:
            self.refuse(429, f"{MOST_RUNNING} measurements are running. Wait, or cancel one.")
        self.shared.measurements.start(measurement)
        await self.reply({"id": measurement.id})


class MeasurementHandler(Handler):
    """Ends a measurement: POST with advice, and DELETE without."""

    @web.authenticated
    @authorized(action="write", resource="kernels")
    async def post(self, key: str) -> None:
        self._find(key).stop()
        await self.reply({})

    @web.authenticated
    @authorized(action="write", resource="kernels")
    async def delete(self, key: str) -> None:
        self._find(key).cancel()
        await self.reply({})

    def _find(self, key: str) -> NodeMeasurement:
        found = [each for each in self.shared.measurements.latest if each.id == key]
        if not found:
            self.refuse(404, "The server no longer knows this measurement.")
        return found[0]


ROUTES = {
    "check": CheckHandler,
    "runs": RunsHandler,
    "renamed": RenamedHandler,
    "measurements": StartHandler,
    "measurements/([0-9a-f]+)": MeasurementHandler,
}
