"""The annotator as a Jupyter widget."""

from pathlib import Path
from typing import Any

import anywidget

from tgmcf.annotation.session import AnnotationSession
from tgmcf.annotation.web import build_annotator_module, read_annotator_style
from tgmcf.types import Box


class Annotator(anywidget.AnyWidget):
    """Edits a source's keyframes. Create it with `tgmcf.annotate`."""

    _esm = build_annotator_module()
    _css = read_annotator_style()

    def __init__(self, session: AnnotationSession) -> None:
        super().__init__()
        self._session = session
        self.on_msg(self._handle_message)

    @property
    def path(self) -> Path:
        """The keyframe file, for `tgmcf track --boxes`."""
        return self._session.document.path

    @property
    def keyframes(self) -> dict[int, dict[int, Box | None]]:
        """Each target's keyframes, as `tgmcf.track_keyframes` takes them."""
        targets = self._session.document.targets
        return {target: dict(sorted(each.keyframes.items())) for target, each in targets.items()}

    def close(self) -> None:
        """Stop tracking, release the source and remove the widget."""
        if session := vars(self).get("_session"):
            session.close()
        super().close()

    def _handle_message(self, _: Any, request: dict[str, Any], buffers: Any) -> None:
        response, image = self._session.handle_request(request)
        self.send(response | {"requestId": request.get("requestId")}, [image])
