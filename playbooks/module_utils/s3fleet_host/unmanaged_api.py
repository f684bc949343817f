"""Passes signed requests to a server that s3fleet did not install, so that plain HTTP stays on its host."""

from __future__ import annotations

import base64

from .site import Json, Site


def _exchange(request: Json, message: Json) -> Json:
    import http.client  # here, since every session loads this module and these two are slow to import
    import ssl

    place = request["address"], request["port"]
    connection = http.client.HTTPConnection(*place, timeout=20)
    if request["certificate"]:
        # Pinned below to the certificate in its files, which need not name the address used on the host.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(*place, timeout=20, context=context)
    try:
        connection.connect()
        if isinstance(connection.sock, ssl.SSLSocket):
            served = base64.b64encode(connection.sock.getpeercert(binary_form=True) or b"-").decode()
            if served not in "".join(request["certificate"].split()):
                return {"fault": "it serves another certificate than the one in its files"}
        connection.request(message["method"], message["target"], message["body"].encode(), message["headers"])
        response = connection.getresponse()
        return {"status": response.status, "body": base64.b64encode(response.read()).decode()}
    except (OSError, http.client.HTTPException) as error:
        return {"fault": getattr(error, "strerror", None) or type(error).__name__}
    finally:
        connection.close()


def ask(site: Site, request: Json) -> Json:
    return {"replies": [_exchange(request, message) for message in request["messages"]]}
