"""Documents for terminals, Markdown and HTML; data for programs; output files."""
