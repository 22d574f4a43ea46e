"""Tries each limit on a request from both sides, in a gateway whose memory is capped."""

import http.client
import json
import tempfile
import time
from pathlib import Path

import wire
from processes import BALUSTER, free_port, serving

CAP = 2 << 30
PROSE = (Path(__file__).parent / "prose.txt").read_text().replace("\n", " ")


def text(size: int) -> str:
    return json.dumps(wire.request((PROSE * (size // len(PROSE) + 1))[:size]))


def beside(member: str, value: str) -> str:
    return json.dumps(wire.request("hi"))[:-1] + f', "{member}": {value}}}'


def listed(item: str, count: int) -> str:
    return f"[{','.join([item] * count)}]"


REQUESTS = {
    "Body of 31 MiB": text(31 << 20),
    "10 MiB of numeric CSV": json.dumps(wire.request("1042,17.50,2024-03-01,88213,0.25\n" * 318_000)),
    "Body of 33 MiB": text(33 << 20),
    "Nested 128 deep": beside("extra", "[" * 127 + "]" * 127),
    "Nested 1,000,000 deep": beside("extra", "[" * 10**6 + "]" * 10**6),
    "999,000 values": beside("extra", listed("0", 999_000)),
    "10,000,000 values": beside("extra", listed("0", 10**7)),
    "199,000 texts": beside("stop", listed('"x"', 199_000)),
    "900,000 texts": beside("stop", listed('"x"', 900_000)),
    "200,000 addresses": json.dumps(wire.request("ada@example.com " * 200_000)),
    "300,000 addresses": json.dumps(wire.request("ada@example.com " * 300_000)),
}


def main() -> None:
    print("| Request | Result | Time, ms | Peak resident, MB |\n| --- | --- | --- | --- |")
    for name, body in REQUESTS.items():
        port = free_port()
        command = ["prlimit", f"--data={CAP}", str(BALUSTER), "serve", "--listen", f"127.0.0.1:{port}"]
        with tempfile.TemporaryDirectory() as folder, serving(command, port, Path(folder)) as server:
            connection, began = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()
            connection.request("POST", wire.PATH, body.replace('"m"', '"echo"', 1))
            response = connection.getresponse()
            response.read()
            milliseconds = (time.perf_counter() - began) * 1000
            result = response.getheader("x-baluster-error", "answered")
            print(f"| {name} | {result} | {milliseconds:,.0f} | {server.peak_mb():.0f} |")


if __name__ == "__main__":
    main()
