"""A closed loop whose gate can be killed and restarted."""

from rcan_depth.audit.state_files import Stored
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.restart.save_scheduler import SaveScheduler
from rcan_depth.geometry import ZERO, Pose
from sim.loop import Loop
from support.closed_loop import robot_with


class Restarting(Loop):
    """Saves as the node does, and can be killed."""

    def __init__(self, world, given=(), **robot):
        robot = robot_with(**robot)
        super().__init__(robot, world, robot.parameters() | {'preset': 'indoor'} | dict(given))
        self.scheduler, self.saves, self.is_away = SaveScheduler(self.gate.restorer), [], False
        self.drive(ZERO, 0.8)

    def _feed(self, item):
        if not self.is_away:
            super()._feed(item)
            if (saves := self.scheduler.due(self.now_s, {})).runtime:
                self.saves.append(saves)

    def restart(self, meanwhile=bool, kept=None):
        self.is_away = True
        self.drive(ZERO, 2, lambda: self.base.velocity == ZERO == self.decision.sent)
        meanwhile()
        kept = Stored.decode(Stored(kept or self.saves[-1].runtime, '', '', '', 0).encode()).kept
        self.gate, self.is_away = Gate(self.settings), False
        self.scheduler = SaveScheduler(self.gate.restorer)
        self._feed(kept.map)

    def reset_odometry(self):
        self.odometer._pose = Pose()

    def goes(self, command, seconds=1.0):
        start = self.base.pose.place
        self.drive(command, seconds)
        return abs(self.base.pose.place - start) > 0.1

    @property
    def outcome(self):
        return self.gate.restorer.outcome
