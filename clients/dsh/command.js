// `/ctx`: the same switch as the one in the dashboard's settings.

const STATES = {
  on: 'contextui is on.',
  off: 'contextui is off: nothing is injected, recorded or folded. Earlier folds stay.',
}

export const command = server => ({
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
      return {kind: 'error', text: `contextui is down (${error.message}). \`contextui doctor\` says what to do.`}
    }
  },
})

async function settle(server, word) {
  const {enabled} = await server.call('GET', '/settings')
  const wanted = {'': !enabled, on: true, off: false, status: enabled}[word]
  if (wanted !== enabled) await server.call('PATCH', '/settings', {enabled: wanted})
  return wanted
}
