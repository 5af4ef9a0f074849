// What every page needs. Each module wires itself to the document, so morphs never unhook it.

import "./actions.js";
import "./clicks.js";
import "./drafts.js";
import "./framed.js";
import "./imports.js";
import "./live.js";
import "./overlays.js";
import "./ranking.js";
import "./shortcuts.js";
import "./times.js";
