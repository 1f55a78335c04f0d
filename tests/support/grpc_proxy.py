"""A gRPC proxy with which a test decides what a client hears of its commits."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from contract import pb


class CommitProxy:
    """Each `Commit` takes the next of `faults`: whether to pass it on, and the status to answer
    with. With none left, it gets the server's own answer."""

    def __init__(self, server):
        self.faults, self.requests, self._server = [], [], server
        handler = grpc.unary_unary_rpc_method_handler(
            self._commit, pb.CommitRequest.FromString, pb.CommitResponse.SerializeToString
        )
        service = grpc.method_handlers_generic_handler(
            "firn.v1.CatalogService", {"Commit": handler}
        )
        self._listener = grpc.server(ThreadPoolExecutor(2), [service])
        self.address = f"127.0.0.1:{self._listener.add_insecure_port('127.0.0.1:0')}"
        self._listener.start()

    def _commit(self, request, context):
        self.requests.append(request)
        passes_on, status = self.faults.pop(0) if self.faults else (True, None)
        try:
            response = self._server.stub.Commit(request) if passes_on else None
        except grpc.RpcError as error:
            context.set_trailing_metadata(error.trailing_metadata())
            context.abort(error.code(), error.details())
        if status:
            context.abort(grpc.StatusCode[status], "injected")
        return response

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.stop(0)
