"""Run a command behind a recording proxy, and print what it listened on and asked for, as JSON.

For use inside a network namespace that holds only loopback. That device also gets an address from
a range reserved for documentation, which programs take for the machine's outward address.
"""

import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
import time

import psutil

OUTWARD = "192.0.2.10"
requests = []


class RecordingProxy(socketserver.StreamRequestHandler):
    def handle(self):
        requests.append(self.rfile.readline().decode(errors="replace").strip())
        self.wfile.write(b"HTTP/1.1 502 Recorded\r\nContent-Length: 0\r\n\r\n")


def main():
    if list(psutil.net_if_stats()) != ["lo"]:
        sys.exit(77)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", f"{OUTWARD}/24", "dev", "lo"], check=True)
    subprocess.run(["ip", "route", "add", "default", "dev", "lo", "src", OUTWARD], check=True)
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), RecordingProxy)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{proxy.server_address[1]}"
    names = ("http_proxy", "https_proxy", "all_proxy")
    variables = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
    variables |= dict.fromkeys([*names, *map(str.upper, names)], url)

    command = subprocess.Popen(sys.argv[1:], env=variables, stdout=sys.stderr)
    listening, peers = set(), set()
    while command.poll() is None:
        for link in psutil.net_connections():
            if link.status == psutil.CONN_LISTEN and link.laddr != proxy.server_address:
                listening.add(link.laddr.ip)
            elif link.raddr and link.type == socket.SOCK_STREAM:
                peers.add(link.raddr.ip)
        time.sleep(0.1)
    seen = {"listening": sorted(listening), "peers": sorted(peers), "requests": requests}
    print(json.dumps(seen))
    sys.exit(command.returncode)


if __name__ == "__main__":
    main()
