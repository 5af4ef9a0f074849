// What DSH demands of messages. It accepts more when they are appended than when it loads them,
// so breaking one of these rules would leave a session that never opens again.
import {callsOf} from './surface.js'

/** The splices cannot be applied. The message says why, and goes into the audit. */
export class Unfit extends Error {}

const filled = value => typeof value === 'string' && value !== ''
const BLOCKS = {
  text: block => typeof block.text === 'string',
  'tool-call': block => filled(block.id) && filled(block.name) && typeof block.arguments === 'string',
  'tool-addition': () => false,
  'tool-removal': () => false,
  'tool-result': () => false,
}
const ROLES = {
  user: message => filled(message.source?.kind) && message.source.kind !== 'plugin' && !callsOf(message).length,
  assistant: ({source}) => source?.kind === 'model' && filled(source.provider) && filled(source.model),
  tool: message => filled(message.toolCallId),
}

export function checkMessage(message) {
  const readable = block => filled(block?.type) && (BLOCKS[block.type]?.(block) ?? true)
  const blocks = Array.isArray(message?.content) && message.content.every(readable)
  if (!(blocks && ROLES[message.role]?.(message))) throw new Unfit('A message is not in a form that DSH can store.')
}

/** The index at which each step begins, where a step is a message with the results of its calls. */
export function stepStarts(messages) {
  const starts = []
  let waiting = []
  for (const [index, message] of messages.entries()) {
    if (message?.role === 'tool') {
      if (!waiting.includes(message.toolCallId)) throw parted()
      waiting = waiting.filter(id => id !== message.toolCallId)
      continue
    }
    if (waiting.length) throw parted()
    starts.push(index)
    waiting = message ? callsOf(message).map(call => call.id) : []
    if (new Set(waiting).size < waiting.length) throw new Unfit('Two calls in one reply have the same id.')
  }
  if (waiting.length) throw parted()
  return starts
}

export const parted = () => new Unfit('A tool call would be parted from its result.')
