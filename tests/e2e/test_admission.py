"""A real API server refuses what the schema rules' tables say, and accepts the near misses."""

from tests.support.fault_table import subjects
from tests.support.faults.admission import ADMISSION_FAULTS
from tests.support.side_by_side import collection


def disagreements(api):
    for row in ADMISSION_FAULTS:
        for text, is_sound in ((row.bad, False), (row.good, True)):
            (body,) = (subject.body.raw for subject in subjects(text))
            body["metadata"]["namespace"] = "default" * (body["kind"] != "PersistentVolume")
            path = collection(body).replace("policys", "policies")
            if api.admits(path, body) != is_sound:
                yield f"{'refused' if is_sound else 'accepted'}: {text}"


def test_the_api_server_agrees(sandbox):
    assert list(disagreements(sandbox.cluster().api)) == []
