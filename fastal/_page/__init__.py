"""The labelling page's files, and the server that keeps others away from them."""

from fastal._page._address import listening
from fastal._page._app import Refusal, application
from fastal._page._server import serve
