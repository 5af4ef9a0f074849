import "./gestures.js";
import "./highlight.js";
