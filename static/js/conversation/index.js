import "./filters.js";
import "./gestures.js";
import "./highlight.js";
import "./keys.js";
import "./minimap.js";
