// Our half of the step protocol. See docs/hook-protocol.md.
import {randomUUID} from 'node:crypto'
import {setTimeout as sleep} from 'node:timers/promises'
import {isDeepStrictEqual} from 'node:util'
import {sessionPath} from './server.js'
import {Placeholders} from './placeholders.js'

const POLL_MS = 100
const LONGEST_WAIT_MS = 300_000
const GRACE_MS = 3000
const PART_CHARS = 16 * 2 ** 20 // within every limit of the server

export class Link {
  /** The injection, where its place is the system prompt. */
  forSystem = ''
  #identity = {format: 'dsh', writer: randomUUID()}
  #revision = null
  #placeholders = new Placeholders()
  #told = {} // the facts that the server has
  #request = [] // the keys of the server's view; null for a message that came from there
  #entries // the list that we last described,
  #agreed = 0 // and how far it is known to run as that view does

  constructor(server, id, lend) {
    Object.assign(this, {server, path: `${sessionPath(id)}/step`, lend})
  }

  /** Describes `entries` and the `incoming` ones after them, and returns the splices. */
  async step({entries, incoming, facts}, fields, signal) {
    let answer = await this.#sync(entries, incoming, facts, fields)
    const patience = Math.min(answer.pending * 1000, LONGEST_WAIT_MS) + GRACE_MS
    for (let waited = 0; answer.pending; waited += POLL_MS) {
      if (waited > patience) throw new Error('a summary is still pending after its timeout')
      await sleep(POLL_MS, null, {signal})
      answer = await this.#sync(entries, incoming, facts, {phase: fields.phase})
    }
    return this.#placeholders.restore(answer.splices)
  }

  async #sync(entries, incoming, facts, fields) {
    if (this.#revision !== null) {
      const news = Object.entries(facts).filter(([name, fact]) => !isDeepStrictEqual(fact, this.#told[name]))
      try {
        return await this.#send(entries, incoming, Object.fromEntries(news), {...fields, base: 'request'})
      } catch (error) {
        if (error.code !== 'resync') throw error
      }
    }
    return this.#send(entries, incoming, facts, fields)
  }

  async #send(entries, incoming, facts, fields) {
    const base = fields.base ? this.#request : []
    const agreed = fields.base && entries === this.#entries ? this.#agreed : 0
    const stored = entries.length
    const rest = [...entries.slice(agreed), ...incoming]
    const {pieces, usage} = delta(base, agreed, rest)
    const messages = this.#placeholders.sendable(pieces)
    const answer =
      inParts(messages).length > 1
        ? await this.#postInParts([...entries, ...incoming], facts, {...fields, usage})
        : await this.#post({...facts, ...fields, messages, usage})
    check(answer, agreed + rest.length)
    base.length = agreed
    for (const {key} of rest) base.push(key)
    this.#request = spliced(base, answer.splices.map(s => ({...s, messages: s.messages.map(() => null)})))
    this.#agreed = Math.min(stored, answer.splices[0]?.start ?? stored)
    this.#entries = entries
    this.#revision = answer.revision
    this.forSystem = answer.system ?? ''
    Object.assign(this.#told, facts)
    answer.jobs.forEach(this.lend)
    return answer
  }

  #post(fields) {
    return this.server.call('POST', this.path, {...this.#identity, revision: this.#revision, ...fields})
  }

  async #postInParts(entries, facts, fields) {
    const [first, ...rest] = inParts(this.#placeholders.sendable(entries.map(entry => entry.message)))
    let answer = await this.#post({...facts, phase: 'sync', messages: first})
    let sent = first.length
    for (const part of rest) {
      answer.jobs.forEach(this.lend)
      const next = {continues: true, base: 'history', revision: answer.revision, messages: [[0, sent], ...part]}
      answer = await this.#post({...(part === rest.at(-1) ? fields : {phase: 'sync'}), ...next})
      sent += part.length
    }
    return answer
  }
}

function inParts(messages) {
  const parts = [[]]
  let used = 0
  for (const message of messages) {
    const size = Array.isArray(message) ? 0 : JSON.stringify(message).length
    if (size && used && used + size > PART_CHARS) {
      parts.push([])
      used = 0
    }
    parts.at(-1).push(message)
    used += size
  }
  return parts
}

export function spliced(list, splices) {
  if (!splices.length) return list
  const pieces = splices.flatMap(({start, messages}, i) => [list.slice(splices[i - 1]?.stop ?? 0, start), messages])
  return [...pieces, list.slice(splices.at(-1).stop)].flat()
}

/** Runs of the base for what the server has, and whole messages for the rest. */
function delta(base, agreed, rest) {
  const places = new Map(base.slice(agreed).map((key, i) => [key, agreed + i]))
  const pieces = agreed ? [[0, agreed]] : []
  let usage
  for (const entry of rest) {
    const place = places.get(entry.key)
    places.delete(entry.key)
    if (place === undefined) pieces.push(entry.message)
    else if (pieces.at(-1)?.[1] === place) pieces.at(-1)[1]++
    else pieces.push([place, place + 1])
    if (entry.message.role === 'assistant') usage = place === undefined ? entry.usage : undefined
  }
  return {pieces, usage}
}

/** Nothing of an answer is used unless all of it makes sense. */
function check(answer, length) {
  const {revision, splices, pending, jobs} = answer ?? {}
  if (!(Number.isInteger(revision) && Number.isFinite(pending) && [splices, jobs].every(Array.isArray))) {
    throw new Error("the server's answer is not a step")
  }
  const edges = [0, ...splices.flatMap(splice => [splice?.start, splice?.stop]), length]
  const ordered = edges.every((edge, i) => Number.isInteger(edge) && edge >= (edges[i - 1] ?? 0))
  if (!ordered || !splices.every(splice => Array.isArray(splice.messages))) {
    throw new Error("the server's splices do not fit the history")
  }
}
