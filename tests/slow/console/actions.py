def card(page, name):
    return page.get_by_role("region", name=name)


def items(page):
    return page.get_by_role("main").get_by_role("listitem")


def confirm(page, action, note, by="support"):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Note").fill(note)
    dialog.get_by_label("Your name").fill(by)
    dialog.get_by_role("button", name=action).click()


def hold(page, method):
    """Keeps that method's requests from the sidecar. Gives a function that waits for the first."""
    held = []
    page.route(f"**/{method}", lambda route: held.append(route))

    def first():
        while not held:
            page.wait_for_timeout(10)
        return held[0]

    return first
