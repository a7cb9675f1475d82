"""An upload link in a browser."""

from playwright.sync_api import expect

from tests.support.pictures import picture


def test_an_upload_link_is_a_file_picker_in_a_browser(assistant, new_tab):
    reserved, tab = assistant.reserve(), new_tab()
    tab.goto(reserved["uploadUrl"])
    for content, answer in ((b"junk", "not an image"), (picture(), "Image received")):
        tab.set_input_files(
            "#id_image", {"name": "a.png", "mimeType": "image/png", "buffer": content}
        )
        tab.get_by_role("button", name="Send").click()
        expect(tab.get_by_text(answer).first).to_be_visible()
    assert assistant.wait(reserved["generationId"])["status"] == "completed"
    tab.goto(reserved["uploadUrl"])
    expect(tab.get_by_text("Image received")).to_be_visible()
