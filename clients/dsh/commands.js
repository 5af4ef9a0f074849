// What a person can type in DSH's composer.
import {Refused} from './http.js'
import {sessionPath} from './server.js'

const STATES = {
  on: 'contextui is on.',
  off: 'contextui is off: nothing is injected, recorded or folded. Earlier folds stay.',
}

const TRIAGE_PATIENCE_MS = 30_000
const NEW_WINDOW = 'A new window opens at the next step. Older messages give way to a handoff and stay searchable.'

/** The same switch as the one in the dashboard's settings. */
export const switchCommand = server => ({
  name: 'ctx',
  description: 'Switch contextui on or off',
  input: {hint: '[on | off | status]'},
  async handler({rawInput}) {
    const word = rawInput.trim().toLowerCase()
    if (!['', 'on', 'off', 'status'].includes(word)) {
      return {kind: 'error', text: 'Use /ctx to switch over, or /ctx on, /ctx off or /ctx status.'}
    }
    try {
      const enabled = await settle(server, word)
      return {kind: 'success', text: `${STATES[enabled ? 'on' : 'off']} Dashboard: ${server.address}/`}
    } catch (error) {
      return failure(error)
    }
  },
})

async function settle(server, word) {
  const {enabled} = await server.call('GET', '/settings')
  const wanted = {'': !enabled, on: true, off: false, status: enabled}[word]
  if (wanted !== enabled) await server.call('PATCH', '/settings', {enabled: wanted})
  return wanted
}

export const triageCommand = server => ({
  name: 'triage',
  description: 'Trim what the agent no longer needs',
  input: {hint: '[dry]'},
  async handler({agent, rawInput}) {
    const word = rawInput.trim().toLowerCase()
    if (!['', 'dry'].includes(word)) return {kind: 'error', text: 'Use /triage, or /triage dry to see what it would do.'}
    try {
      const path = `${sessionPath(agent.session.id)}/triage`
      const {text} = await server.call('POST', path, {dry_run: word === 'dry'}, {patience: TRIAGE_PATIENCE_MS})
      return {kind: 'success', text}
    } catch (error) {
      return failure(error)
    }
  },
})

function failure(error) {
  const down = `contextui is down (${error.message}). \`contextui doctor\` says what to do.`
  return {kind: 'error', text: error instanceof Refused ? error.detail : down}
}

/** `/compact` opens a new window. Where the server declines or is down, DSH's own runs. */
export function takeOverCompact(ctx, server) {
  const shadows = new Map()

  // DSH lets a command be replaced only for one agent at a time.
  function shadow(agent) {
    shadows.get(agent)?.()
    const own = ctx.commands.find(agent, 'compact')
    shadows.set(agent, own && agent.ctx.get('commands').register({...own, handler}))
    return own
  }

  async function handler(invocation) {
    const {agent, rawInput} = invocation
    const path = `${sessionPath(agent.session.id)}/windows?instead_of_compaction=true`
    if (!rawInput.trim() && (await server.call('POST', path).catch(() => null))) return {kind: 'success', text: NEW_WINDOW}
    // Looked up anew: the agent may have another preset by now.
    return shadow(agent)?.handler(invocation) ?? {kind: 'error', text: 'This agent has no compaction of its own.'}
  }

  ctx.on('agent/created', ({agent}) => void shadow(agent))
  ctx.on('agent/disposed', ({agent}) => void shadows.delete(agent))
  ctx.effect(() => () => shadows.forEach(withdraw => withdraw?.()))
}
