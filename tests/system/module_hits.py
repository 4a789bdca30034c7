"""For the tests of nginx's module."""

from servers import wait_until


def hit(node, path, headers=None, method="GET"):
    """Asks until the module responds. On a busy machine the master may be late to enable the response cache."""
    return wait_until(lambda: (response := node.request(method, path, None, headers)).detail == "nginx" and response)


def never_hit(node, path, headers=None):
    """Returns the last of several responses, none from the module although it is at work."""
    hit(node, "/shop/5")
    responses = [node.get(path, headers) for _ in range(4)]
    assert "nginx" not in [response.detail for response in responses], responses
    return responses[-1]
