// The web UI in DSH's 0.2.1rc2 wheel does not start: it has this package only inside another one.
const PICKER = '@deepseek-ai/dsh-host-directory-picker'

require('node:module').registerHooks?.({
  resolve(specifier, context, next) {
    const {parentURL = ''} = context
    if (specifier !== PICKER || !parentURL.includes('dsh-api-workspace-controller')) return next(specifier, context)
    const [modules] = parentURL.split('@deepseek-ai/dsh-web-app/')
    const url = `${modules}${PICKER}-browse/node_modules/${PICKER}/lib/index.js`
    return {url, format: 'module', shortCircuit: true}
  },
})
