lazy from earmark.storage.desktop_entry import install_desktop_entry


def run_command() -> None:
    """Add Earmark to the Linux applications menu."""
    print("Earmark is in the menu. To remove it, delete:", *install_desktop_entry(), sep="\n  ")
