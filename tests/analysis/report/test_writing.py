def test_figures_are_written_as_svg_and_pdf(run_json, write_table, tmp_path):
    path = write_table("question,a,b,winner\n../up,日本,y,y\n")
    result = run_json(
        "report", path, "--to", tmp_path / "r.html", "--figures", tmp_path / "figures"
    )
    svg, pdf = sorted((tmp_path / "figures").glob("*scores.*"), reverse=True)
    assert result["files"][-2:] == [str(svg), str(pdf)]
    assert ">日本</text>" in svg.read_text(encoding="utf-8")
    assert b"/CIDFontType2" in pdf.read_bytes()


def test_report_does_not_overwrite_source_table(run_invalid_command, write_table):
    path = write_table("a,b,winner\nx,y,x\n")
    assert "ends in .html" in run_invalid_command("report", path, "--to", path)
