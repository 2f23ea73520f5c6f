"""Audit logs that a real gate writes on a test's own clock."""

from rcan_depth.audit import chain
from rcan_depth.gate.auditing.supervisor import Supervisor
from rcan_depth.gate.decision import Event
from rcan_depth.gate.items import TICK_S
from support.bench import Bench


class LoggedRobot(Bench):
    def __init__(self, path, **parameters):
        self.supervisor, self.synced, self.records = None, 0, []
        super().__init__(**parameters)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._head = path, chain.Head()
        self.supervisor = Supervisor(self.gate, self.settings, self, lambda _: None, self.moment)
        self.supervisor.record(self.moment, Event('start', 'operator'))
        self.do('tick')

    def feed(self, item):
        if not self.supervisor:
            return super().feed(item)
        self.decision = self.supervisor.feed(self.moment, item)
        return self.decision.output

    def submit(self, body):
        body |= {'ruri': self.settings.ruri, 'timestamp_ms': self.moment.unix_ms}
        body['message_id'] = f'{self.path} {self.synced}'
        self.records.append(chain.seal(body, self._head, None))
        self._head, self.synced = chain.Head.after(self.records[-1]), self.synced + 1
        with self.path.open('ab') as file:
            file.write(chain.canonical(self.records[-1]) + b'\n')
        return self.synced

    def fault(self):
        return ''

    def push_on(self, seconds, *, is_blind=False):
        for _ in range(round(seconds / TICK_S)):
            self.see(5.0, (1, 0 if is_blind else 1, 1))
            self.drive(0.5)

    def stand_blind(self, seconds):
        self.push_on(seconds, is_blind=True)
        self.push_on(1.5)
