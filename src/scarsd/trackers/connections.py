"""The trackers and forges that one process has open."""

from scarsd.contracts.settings import Service
from scarsd.trackers.protocols import Forge, Tracker
from scarsd.trackers.services import open_forge, open_tracker


class Connections:
    """Opens each service once, because loading the certificates would cost an idle daemon more than all its polls."""

    def __init__(self) -> None:
        self._trackers: dict[Service, Tracker] = {}
        self._forges: dict[Service, Forge] = {}

    def tracker(self, service: Service) -> Tracker:
        if service not in self._trackers:
            self._trackers[service] = open_tracker(service)
        return self._trackers[service]

    def forge(self, service: Service) -> Forge:
        if service not in self._forges:
            self._forges[service] = open_forge(service)
        return self._forges[service]

    @property
    def requests(self) -> int:
        """How many requests all the services have been sent."""
        return sum(each.requests for each in (*self._trackers.values(), *self._forges.values()))

    def close(self) -> None:
        for each in (*self._trackers.values(), *self._forges.values()):
            each.close()
