import { render } from "preact";
import { App } from "./app";
import { restoreDictation } from "./dictate/dictation";
import { go } from "./route";
import { restoreChat } from "./talk/talk";
import { onFilesDropped } from "./transcribe/drop";
import { addFiles, restoreJobs } from "./transcribe/jobs";
import { guardDoubleClicks } from "./ui/double-click";
import { keepFocusNearby } from "./ui/focus";
import "./style/base.css";
import "./style/shell.css";
import "./style/views.css";
import "./style/editor.css";

render(<App />, document.body);
keepFocusNearby(document.body);
guardDoubleClicks(document.body);
restoreDictation();
restoreChat();
restoreJobs();
onFilesDropped((files) => {
  go("transcribe");
  addFiles(files);
});
