// The Context button opened this window only to sign in.

window.close();
