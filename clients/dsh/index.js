// The host half of the plugin: it tells the server what DSH holds, and applies the answer.
import {switchCommand, takeOverCompact, triageCommand} from './commands.js'
import {Hook} from './hook.js'
import {Server} from './server.js'
import {Toolbox} from './tools.js'
import serveButton from './web.js'

export const name = 'contextui'
export const inject = ['tools', 'tokenMeter', 'llm', 'sessions']

export async function apply(ctx, config = {}) {
  const server = new Server(config, ctx.logger)
  const toolbox = new Toolbox(ctx, server)
  // The first request should have the pins and the tools, even just after a reboot.
  const started = server.start()
  const hooks = new WeakMap()
  const hookOf = agent => {
    if (!hooks.has(agent.session)) hooks.set(agent.session, new Hook(ctx, {server, toolbox}, agent, config))
    return hooks.get(agent.session)
  }

  ctx.on('agent/created', async ({agent}) => {
    await started
    await hookOf(agent).created()
  })
  ctx.on('agent/disposed', ({agent}) => toolbox.forget(agent))
  // First in line, so that our folds come before DSH decides to compact.
  ctx.on('agent/pre-step', (step, next) => hookOf(step.agent).preStep(step, next), {prepend: true})
  ctx.on('agent/request-error', (step, next) => hookOf(step.agent).afterError(step, next), {prepend: true})
  ctx.on('agent/request', async (step, next) => {
    await hookOf(step.agent).beforeRequest(step)
    return next()
  })
  ctx.on('session/event', (session, event) => hooks.get(session)?.notice(event))
  ctx.on('session/flush', session => hooks.get(session)?.turnEnded)
  ctx.inject(['commands'], scope => {
    scope.commands.register(switchCommand(server))
    scope.commands.register(triageCommand(server))
    takeOverCompact(scope, server)
  })
  ctx.inject(['systemPrompt'], scope => {
    const text = ({agent}) => hooks.get(agent?.session)?.link.forSystem ?? ''
    // Last, and as it stands: DSH would fail the turn on a pin that holds {{ braces }}.
    scope.systemPrompt.section({name: 'contextui', order: Number.MAX_SAFE_INTEGER, interpolate: false, text})
  })
  serveButton(ctx, server)
  await started
}
