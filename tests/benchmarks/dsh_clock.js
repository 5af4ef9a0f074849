// Our plugin with a clock on its pre-step, which first fills the session with `size` messages.
import {randomUUID} from 'node:crypto'
import {appendFileSync} from 'node:fs'
import * as plugin from '../../clients/dsh/index.js'

export const {name, inject} = plugin

export function apply(ctx, config) {
  const clocked = hook => async (step, next) => {
    if (step.turn === 2 && step.step === 1) fill(step.agent.session, config.size)
    let others = 0
    const started = performance.now()
    const decision = await hook(step, async () => {
      const paused = performance.now()
      const theirs = await next()
      others = performance.now() - paused
      return theirs
    })
    appendFileSync(config.times, `${performance.now() - started - others}\n`)
    return decision
  }
  const on = (event, hook, options) => ctx.on(event, event === 'agent/pre-step' ? clocked(hook) : hook, options)
  return plugin.apply(Object.create(ctx, {on: {value: on}}), config)
}

function fill(session, size) {
  for (let n = 0; n < size; n++) {
    const message = {id: randomUUID(), role: 'user', content: [{type: 'text', text: `${n}`}], source: {kind: 'filler'}}
    session.append('user/message', message, {surfaceOp: 'append'})
  }
}
