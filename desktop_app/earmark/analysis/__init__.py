"""Analysis of responses: table readers, statistics, screening, planning and reports."""
