"""For the tests of nginx's module."""

from servers import wait_until


def hit(node, path, headers=None, method="GET"):
    """Asks until the module answers. A busy machine may let the lease lapse for a moment."""
    return wait_until(lambda: (answer := node.request(method, path, None, headers)).detail == "nginx" and answer)


def never_hit(node, path, headers=None):
    """Returns the last of several answers, none from the module although it is at work."""
    hit(node, "/shop/5")
    answers = [node.get(path, headers) for _ in range(4)]
    assert "nginx" not in [answer.detail for answer in answers], answers
    return answers[-1]
