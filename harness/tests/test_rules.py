"""`peakgate rules`, its page, and where excused findings appear."""

from driver import ROOT, growth

RECORDINGS = ROOT / "harness/tests/recordings"


def test_the_manual_has_the_rules_as_they_are(peakgate):
    page = (ROOT / "docs/rules.md").read_text()
    assert peakgate("rules", "--markdown").out == page, "peakgate rules --markdown > docs/rules.md"


def test_rules_are_listed_and_explained(peakgate):
    stages = dict(line.split()[:2] for line in peakgate("rules").out.splitlines())
    assert [stages[name] for name in ("leak", "garbage", "level")] == ["detect", "excuse", "gate"]
    assert "- It is under 256 KiB, since" in peakgate("rules", "shared_tensors").out
    reply = peakgate("rules", "garbag")
    assert (reply.code, "unknown rule 'garbag'" in reply.err) == (2, True)


def test_an_excused_leak_is_in_the_result_and_is_shown_as_no_fault(peakgate):
    reply = peakgate("run", "--from", RECORDINGS / "unfreezing.json.gz", report=True)
    leak = next(f for f in reply.run["excused"] if (f["pool"], f["shape"]) == ("cpu", "leak"))
    assert (leak["excused_by"], bool(leak["sites"])) == ("lazy_state", True)
    assert growth(reply.run) == {}
    for text in (reply.out, (peakgate.out / "report.html").read_text()):
        assert "leak in" not in text
