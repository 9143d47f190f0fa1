"""A loopback server whose answers a test dictates, for what no real server does on demand."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def completion(body, content="", calls=(), finish=None, index=True):
    """`calls` holds pairs of a name and the arguments' text."""
    listed = [
        {
            "index": at if index else 7,
            "id": f"id{at}",
            "type": "function",
            "function": {"name": name, "arguments": text},
        }
        for at, (name, text) in enumerate(calls)
    ]
    message = {"content": content, "tool_calls": listed}
    choice = {"finish_reason": finish or ("tool_calls" if calls else "stop")}
    if body["stream"]:
        return 200, {}, f"data: {json.dumps({'choices': [{**choice, 'delta': message}]})}\n\ndata: [DONE]\n\n"
    return 200, {}, json.dumps({"choices": [{**choice, "message": message}]})


@contextmanager
def stub(answer):
    """`answer` takes a chat request's body and gives a status, headers and text."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
            seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            status, headers, text = answer(body) if self.path.endswith("/completions") else (404, {}, "")
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(text.encode())}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/v1", seen=seen)
        finally:
            server.shutdown()
