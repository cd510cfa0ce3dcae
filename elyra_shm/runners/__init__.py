"""The same sizes outside Elyra: the KFP SDK, local Docker and dsub."""
