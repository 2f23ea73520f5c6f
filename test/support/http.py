import http.client
import json
from typing import NamedTuple

from support.waiting import wait_for


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f'{constant} is not JSON')

        return json.loads(self.body, parse_constant=refuse)


class Client:
    def __init__(self, port, token=None):
        self.port = port
        self.token = token

    def request(self, method, path, body=None, token=..., **headers):
        if token := self.token if token is ... else token:
            headers['Authorization'] = f'Bearer {token}'
        connection = http.client.HTTPConnection('127.0.0.1', self.port, timeout=30)
        try:
            connection.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers
            )
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request('GET', path, **options)

    def post(self, path, body=None, **options):
        return self.request('POST', path, body, **options)

    def wait_until_up(self):
        def is_up():
            try:
                return self.get('/health').status == 200
            except OSError:
                return False

        wait_for(is_up)
        return self

    def wait_for_json(self, path, **wanted):
        def matching():
            answer = self.get(path).json
            return answer if wanted.items() <= answer.items() else None

        return wait_for(matching)
