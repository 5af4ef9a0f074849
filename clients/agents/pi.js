// The pi extension that `contextui run pi` adds for one launch.
import {relay, reroute} from './reroute.js'

const RESERVE = 16_384 // pi compacts this far below the window

async function ask(path, body) {
  const options = body && {method: 'POST', body: JSON.stringify(body)}
  const answer = await fetch(`${relay}/contextui/${path}`, options)
  return answer.json()
}

function registerTool(pi, {name, description, input_schema: parameters}) {
  async function execute(_id, given, _signal, _onUpdate, {sessionManager}) {
    const {text} = await ask(`tools/${name}`, {arguments: given, session: sessionManager.getSessionId()})
    return {content: [{type: 'text', text}], details: {}}
  }
  pi.registerTool({name, label: name, description, parameters, execute})
}

export default async function contextui(pi) {
  // pi announces the requests of its loop, and not those for its own summaries.
  let step, session
  reroute(() => step ?? (session && {session, errand: 'summary'}))
  pi.on('session_start', (_event, {sessionManager}) => {
    session = sessionManager.getSessionId()
  })
  pi.on('before_provider_request', (_event, {sessionManager, model}) => {
    const window = model?.contextWindow
    step = {session: sessionManager.getSessionId(), window, 'compacts-at': window - RESERVE}
  })
  pi.on('message_end', ({message}) => {
    if (message.role === 'assistant') step = undefined
  })

  pi.registerCommand('ctx', {
    description: 'Open this session in contextui',
    async handler(_arguments, {sessionManager, ui}) {
      const {text} = await ask('open', {session: sessionManager.getSessionId()})
      ui.notify(text, 'info')
    },
  })
  for (const tool of (await ask('tools')).items) registerTool(pi, tool)
}
