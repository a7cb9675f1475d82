"""The failure of one attempt to deliver a notice."""


class NotDelivered(Exception):
    """Its message is for the delivery log, so it never quotes an address or a reply."""

    def __init__(self, problem: str, *, final: bool = False) -> None:
        super().__init__(problem)
        self.final = final
