"""The OTB benchmark, with the protocols, scores and files of its MATLAB toolkit.

Arrays of boxes in this package are 1-based, as in OTB's files; trackers are given 0-based ones.
"""

ARCHIVE_URL = (
    "https://web.archive.org/web/20221118171918id_/http://cvlab.hanyang.ac.kr/tracker_benchmark/seq"
)
