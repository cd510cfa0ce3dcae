"""The size table: what is stored, and the quantity it means ("auto": no limit; None: no mount)."""

SIZES = [
    ({"size": "512Mi"}, "512Mi"),
    ({"size": "2 GiB"}, "2Gi"),
    ({"size": "1536 kib"}, "1536Ki"),
    ({"size": "1TI"}, "1Ti"),
    ({"size": "64Ti"}, "64Ti"),
    ({"size": "512mb"}, "512M"),
    ({"size": "512m"}, "512M"),
    ({"size": "2G"}, "2G"),
    ({"size": "1500K"}, "1500k"),
    ({"size": "1 tb"}, "1T"),
    ({"size": "1MB"}, "1M"),
    ({"size": " 512\u00a0M b\t"}, "512M"),
    ({"size": "134217728B"}, "128Mi"),
    ({"size": "134217729 b"}, "134217729"),
    ({"size": 2}, "2G"),
    ({"size": "2"}, "2G"),
    ({"size": 0.5}, "500M"),
    ({"size": 1.1}, "1100M"),
    ({"size": "1,5 GB"}, "1500M"),
    ({"size": "0,500"}, "500M"),
    ({"size": "1.5Gi"}, "1536Mi"),
    ({"size": "0.1Gi"}, "103Mi"),
    ({"size": 512, "units": "Mi"}, "512Mi"),
    ({"size": "512mb", "units": "G"}, "512M"),
    ({"size": 3, "units": ""}, "3G"),
    ("1Gi", "1Gi"),
    (4, "4G"),
    ({"size": "auto"}, "auto"),
    ({"size": " AUTO "}, "auto"),
    ({"size": "Off"}, None),
]

#: The quantities that are no whole number of pages, and the sizeLimit of each.
ROUNDED = {
    "1M": "1Mi",
    "1500k": "2Mi",
    "134217729": "129Mi",
    "500M": "477Mi",
    "1100M": "1050Mi",
    "1500M": "1431Mi",
    "2G": "1908Mi",
    "3G": "2862Mi",
    "4G": "3815Mi",
}

UNSET = [{}, None, "", 0, {"size": ""}, {"size": " "}, {"size": 0}, {"size": "0"}, {"size": None}]
UNSET += [{"units": "G"}, {"size": "0 GB"}]

INVALID = [
    {"size": size}
    for size in (
        *("banana", "1,500", "1,500 MB", "-1", "1e3", "2GBs", "GB", "1.2.3", "999kB", "65Ti"),
        *('1G"); import os #', "None", "\u0662G", "9" * 5000),
        *(-1, 0.0001, 10**30, True, False, [], [2], {"size": 2}),
    )
]
INVALID += [{"size": 2, "units": "parsecs"}, {"Size": 2}, "banana", "None", True, False, [], [1]]
