"""A stand-in for an outside site: one customer record behind a form. Usage: python3 app.py [PORT]"""

import sys
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

PAGE = """<!doctype html><title>Customer 7</title><h1>Customer 7</h1>
<p>On file: {name}, {phone}. Revision {revision}.</p>
<form method="post" action="/customers/7">
<label>Name <input name="name" value="{name}"></label>
<label>Phone <input name="phone" value="{phone}"></label>
<button>Save</button></form>"""


class Form(BaseHTTPRequestHandler):
    def do_GET(self):
        record = self.server.revisions[-1]
        fields = {name: escape(value) for name, value in record.items()}
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Set-Cookie", "session=clerk; Path=/; HttpOnly")
        self.end_headers()
        self.wfile.write(PAGE.format(**fields, revision=len(self.server.revisions)).encode())

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if "session=clerk" not in self.headers.get("Cookie", ""):
            self.send_error(403)
            return
        self.server.revisions.append({name: form.get(name, "") for name in ("name", "phone")})
        self.send_response(303)
        self.send_header("Location", "/customers/7")
        self.end_headers()


def site(port):
    server = ThreadingHTTPServer(("127.0.0.1", port), Form)
    server.revisions = [{"name": "Ada Park", "phone": "555-0100"}]
    return server


if __name__ == "__main__":
    site(int(sys.argv[1]) if sys.argv[1:] else 8765).serve_forever()
