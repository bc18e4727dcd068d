"""report.html: one file that needs no network, and no script to be read."""

PAGE_NAME = "report.html"
PAGE_SIGNATURE = '<meta name="generator" content="peakgate report">'
