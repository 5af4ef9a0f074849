// Lending the session's model for summaries. Jobs run beside the agent and never hold it up.
import {randomUUID} from 'node:crypto'
import {sessionPath} from './server.js'
import {textBlocks} from './surface.js'

const PARALLEL_CALLS = 4

/** Returns the function that takes a job. */
export function lend(ctx, server, session) {
  const waiting = []
  let running = 0

  async function work() {
    running++
    while (waiting.length) {
      const {job, prefix, signal} = waiting.shift()
      const result = await ask(ctx, session, job, prefix, signal).catch(error => ({error: error.message}))
      // Without an answer the job expires on the server, and the extract stays.
      if (!signal.aborted) await server.call('POST', `${sessionPath(session.id)}/jobs/${job.id}`, result).catch(() => {})
    }
    running--
  }

  return job => {
    waiting.push({job, prefix: job.behind && prefixOf(session), signal: AbortSignal.timeout(Math.ceil(job.timeout * 1000))})
    if (running < PARALLEL_CALLS) work()
  }
}

const message = content => ({id: randomUUID(), role: 'user', content, source: {kind: 'contextui'}})

/** The conversation as the agent's own requests have it, which the provider has cached. */
function prefixOf(session) {
  const {config, tools} = session.requestHeader() ?? {}
  return config && {...config, tools, toolHistory: session.toolHistory(), messages: [...session.deriveMessages()]}
}

async function alone(ctx, session, job, signal) {
  const own = session.requestHeader().config
  const [provider, model] = [job.provider || own.provider, job.model || own.model]
  const {reasoning} = await ctx.llm.resolveModelInfo(provider, model, signal)
  return {
    provider,
    model,
    // Thinking would use up the few tokens that a summary is given.
    ...(reasoning?.efforts.some(effort => effort.id === 'off') && {reasoningEffort: 'off'}),
    system: job.system,
    messages: [message(textBlocks(job.prompt))],
    maxTokens: job.max_tokens,
  }
}

async function ask(ctx, session, job, prefix, signal) {
  const request = prefix
    ? {...prefix, messages: [...prefix.messages, message(job.behind.message.content)]}
    : await alone(ctx, session, job, signal)
  const chunks = ctx.llm.stream({...request, sessionId: session.id, purpose: 'compaction', signal})
  const result = {text: ''}
  for await (const chunk of chunks) {
    if (chunk.type === 'text-delta') result.text += chunk.text
    if (chunk.type === 'usage') result.usage = chunk.usage
    if (chunk.type === 'finish') result.finish_reason = chunk.reason.kind
    if (chunk.type === 'finish' && chunk.reason.failure) result.error = chunk.reason.failure.message
  }
  return result
}
