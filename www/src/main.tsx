import { render } from "preact";
import { App } from "./app";
import { recoverDictation } from "./dictate/dictation";
import { restoreChoices } from "./models/slots";
import { go } from "./route";
import { readNotes } from "./talk/notes";
import { onFilesDropped } from "./transcribe/drop";
import { addFiles } from "./transcribe/jobs";
import { guardDoubleClicks } from "./ui/double-click";
import { keepFocusNearby } from "./ui/focus";
import "./style/base.css";
import "./style/shell.css";
import "./style/views.css";

render(<App />, document.body);
keepFocusNearby(document.body);
guardDoubleClicks(document.body);
restoreChoices();
readNotes();
recoverDictation();
onFilesDropped((files) => {
  go("transcribe");
  addFiles(files);
});
