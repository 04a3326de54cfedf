import pytest

from earmark.errors import EarmarkError
from earmark.study.markdown import render_markdown


def test_render_markdown_escapes_html_and_strips_links(tmp_path):
    (tmp_path / "my cat.png").touch()
    rendered = render_markdown(
        '*Hi* <img src="x"> [site](http://example.org) ![](my%20cat.png)', tmp_path
    )
    assert rendered.html == (
        '<p><em>Hi</em> &lt;img src=&quot;x&quot;&gt; site <img src="picture0" alt="" /></p>\n'
    )
    assert rendered.images == {"picture0": str(tmp_path / "my cat.png")}


@pytest.mark.parametrize("source", ["../out.png", "link.png", "http://example.org/a.png", "{out}"])
def test_render_markdown_rejects_images_outside_study_directory(tmp_path, source):
    (tmp_path / "out.png").touch()
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "link.png").symlink_to(tmp_path / "out.png")
    with pytest.raises(EarmarkError, match="outside the study's directory"):
        render_markdown(f"![]({source.format(out=tmp_path / 'out.png')})", tmp_path / "study")
