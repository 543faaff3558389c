"""An S3 server on loopback, and clients that know no other address and look up no credentials."""

import logging
import os
import threading
import uuid

import fsspec
import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server


@pytest.fixture(scope="package")
def request_hooks():
    """Functions `hook(request, forward)` that answer the server's requests; the last one counts.

    `forward()` passes the request to moto and returns its response.
    """
    return []


@pytest.fixture
def intercept_requests(request_hooks):
    """intercept_requests(hook) installs a request hook until the end of the test."""
    yield request_hooks.append
    request_hooks.clear()


@pytest.fixture(scope="package")
def s3(request_hooks):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
        }.items():
            patch.setenv(name, value)
        from moto.server import DomainDispatcherApplication, create_backend_app

        moto_app = DomainDispatcherApplication(create_backend_app)

        @Request.application
        def handle_request(request):
            def forward():
                return Response.from_app(moto_app, request.environ, buffered=True)

            return request_hooks[-1](request, forward) if request_hooks else forward()

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = make_server("127.0.0.1", 0, handle_request, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.port}"
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("FSSPEC_S3_ENDPOINT_URL", endpoint)  # for the processes that tests start
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
        system = fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True)
        system.mkdir("bucket")
        yield system
        server.shutdown()


@pytest.fixture
def url(s3):
    return f"s3://bucket/{uuid.uuid4().hex}"
