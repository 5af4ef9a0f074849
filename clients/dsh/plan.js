// Turning splices into what DSH's log can express. This appends nothing, so a refusal is free.
//
// One event can replace a run of nodes, if it is a user message or a result's new content, and
// any can be added at the end. Everything else takes a replay.
import {spliced} from './link.js'
import {checkMessage, parted, stepStarts, Unfit} from './rules.js'

const KNOWN_LOG_VERSION = 4
const fromUser = message => message.role === 'user'

/**
 * `changes` can be made now, and `replay` once the step is open. `input` are the splices that
 * fall among the `incoming` messages, which DSH has yet to append.
 */
export function plan(surface, splices, {incoming = 0, mayReplay = true} = {}) {
  splices.forEach(splice => splice.messages.forEach(checkMessage))
  const {stored, input} = divide(joined(splices), surface.entries.length, incoming)
  const changes = []
  for (const [index, splice] of stored.entries()) {
    const direct = inPlace(surface, splice)
    if (direct) changes.push(...direct)
    else return withReplay(surface, stored, index, {input, mayReplay})
  }
  return {changes, input}
}

function joined(splices) {
  const result = []
  for (const splice of splices) {
    const last = result.at(-1)
    if (last?.stop !== splice.start) result.push({...splice})
    else Object.assign(last, {stop: splice.stop, messages: [...last.messages, ...splice.messages]})
  }
  return result
}

function divide(splices, size, incoming) {
  const [stored, input] = [[], []]
  for (const {start, stop, messages} of splices) {
    // Input is the only way in before the system prompt has its place.
    if (start > size || (start === size && incoming && messages.every(fromUser))) {
      if (!messages.every(fromUser)) throw new Unfit('Only user messages can follow new input.')
      input.push({start: start - size, stop: stop - size, messages})
      continue
    }
    stored.push({start, stop: Math.min(stop, size), messages})
    if (stop > size) input.push({start: 0, stop: stop - size, messages: []})
  }
  return {stored, input}
}

function inPlace(surface, {start, stop, messages}) {
  const {entries} = surface
  const stubs = []
  for (const message of messages) {
    const entry = entries[start]
    if (start === stop || message.role !== 'tool' || message.toolCallId !== entry.message.toolCallId) break
    stubs.push({type: 'stub', seqs: [entry.seq], message})
    start++
  }
  const rest = messages.slice(stubs.length)
  if (start === stop && !rest.length) return stubs
  const swaps = rest.every(fromUser) && overwrite(surface, start, stop, rest)
  return swaps && [...stubs, ...swaps]
}

/** Each message takes whole steps, so that the surface is valid after every single event. */
function overwrite(surface, start, stop, messages) {
  const {entries, session} = surface
  if (entries[stop]?.message.role === 'tool') throw parted()
  const atEnd = stop === entries.length
  const seqs = atEnd && start === stop ? [] : nodesBetween(surface, start, stop)
  const held = new Map(entries.slice(start, stop).map(entry => [entry.seq, entry.message]))
  const starts = stepStarts(seqs.map(seq => held.get(seq)))
  if (messages.length > starts.length && !atEnd) return false
  if (!messages.length) return [{type: 'swap', seqs}]
  if (!session.surface.nodes.length) throw new Unfit('The session has no system prompt yet.')
  const spare = Math.max(starts.length - messages.length, 0)
  const folds = [...held.values()].some(message => message.source?.kind !== 'contextui')
  return messages.map((message, i) => {
    if (i >= starts.length) return {type: 'append', message}
    const {kind} = message.source
    // A checkpoint that comes back needs a compaction record too, or the log will not load.
    const type = (folds && !i && kind === 'contextui') || kind === 'compact-checkpoint' ? 'fold' : 'swap'
    return {type, seqs: seqs.slice(i && starts[spare + i], starts[spare + i + 1]), message}
  })
}

/** The nodes of these entries, with the blank ones around them but never the system prompt. */
function nodesBetween({entries, session}, start, stop) {
  return session.surface.nodes.slice((entries[start - 1]?.position ?? 0) + 1, entries[stop]?.position)
}

function withReplay(surface, splices, index, {input, mayReplay}) {
  const {entries, session} = surface
  if (!mayReplay) throw new Unfit('Replay is switched off in the DSH plugin.')
  if (session.header.version !== KNOWN_LOG_VERSION) {
    throw new Unfit(`Replay is not known to be safe in version ${session.header.version} of DSH's log.`)
  }
  if (!session.surface.nodes.length) throw new Unfit('The session has no system prompt yet.')
  let {start} = splices[index]
  while (entries[start]?.message.role === 'tool') start--
  const earlier = splices.filter(splice => splice.stop <= start && splice !== splices[index])
  const shifted = splices.slice(earlier.length).map(s => ({...s, start: s.start - start, stop: s.stop - start}))
  const messages = spliced(entries.slice(start).map(entry => entry.message), shifted)
  messages.forEach(checkMessage)
  stepStarts(messages)
  const changes = earlier.flatMap(splice => inPlace(surface, splice))
  return {changes, input, replay: {first: entries[start]?.seq, messages}}
}
