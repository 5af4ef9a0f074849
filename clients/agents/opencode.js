// The OpenCode plugin that `contextui run opencode` adds for one launch.
import {reroute} from './reroute.js'

const ERRANDS = ['title', 'summary', 'compaction']
const MOST_OUTPUT = 32_000
const RESERVE = 20_000

function compactsAt({context, input, output}) {
  const reply = Math.min(output || MOST_OUTPUT, MOST_OUTPUT)
  return input ? input - Math.min(RESERVE, reply) : context - reply
}

export async function contextui() {
  reroute(headers => headers.has('x-contextui-session') && {})
  return {
    'chat.headers': async ({sessionID, agent, model}, {headers}) => {
      if (ERRANDS.includes(agent)) headers['x-contextui-errand'] = agent
      headers['x-contextui-session'] = sessionID
      headers['x-contextui-window'] = String(model.limit.input || model.limit.context)
      headers['x-contextui-compacts-at'] = String(compactsAt(model.limit))
    },
  }
}
