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
      const {job, signal} = waiting.shift()
      const result = await ask(ctx, session, job, signal).catch(error => ({error: error.message}))
      // Without an answer the job expires on the server, and the extract stays.
      if (!signal.aborted) await server.call('POST', `${sessionPath(session.id)}/jobs/${job.id}`, result).catch(() => {})
    }
    running--
  }

  return job => {
    waiting.push({job, signal: AbortSignal.timeout(Math.ceil(job.timeout * 1000))})
    if (running < PARALLEL_CALLS) work()
  }
}

async function ask(ctx, session, job, signal) {
  const {provider, model: own} = session.requestHeader().config
  const model = job.model || own
  const {reasoning} = await ctx.llm.resolveModelInfo(provider, model, signal)
  const chunks = ctx.llm.stream({
    provider,
    model,
    // Thinking would use up the few tokens that a summary is given.
    ...(reasoning?.efforts.some(effort => effort.id === 'off') && {reasoningEffort: 'off'}),
    system: job.system,
    messages: [{id: randomUUID(), role: 'user', content: textBlocks(job.prompt), source: {kind: 'contextui'}}],
    maxTokens: job.max_tokens,
    sessionId: session.id,
    purpose: 'compaction',
    signal,
  })
  const result = {text: ''}
  for await (const chunk of chunks) {
    if (chunk.type === 'text-delta') result.text += chunk.text
    if (chunk.type === 'usage') result.usage = chunk.usage
    if (chunk.type === 'finish' && chunk.reason.failure) result.error = chunk.reason.failure.message
  }
  return result
}
