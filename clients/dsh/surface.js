// Reading a session's surface, the events that the model sees, at the cost of what is new.

export const textBlocks = text => [{type: 'text', text}]
export const callsOf = message => message.content.filter(block => block.type === 'tool-call')

/** A message as the server gets it. `key` tells whether the server has had it already. */
export function entryOf({id, ...message}, event) {
  // A shortened result keeps the id of the full one.
  const pruned = event?.type === 'tool/result' && event.surfaceOp !== 'append'
  return {
    key: pruned ? event.seq : id,
    message: pruned ? {...message, pruned} : message,
    usage: event?.data.usage,
  }
}

export class Surface {
  /** The conversation, each with its `position` among the nodes. A new array after a rewrite. */
  entries = []
  /** The system prompt, which travels apart: DSH rewrites and moves it as it sees fit. */
  system = ''
  /** Empty user messages of ours, which some providers would be sent. */
  blanks = []
  #generation
  #read = 0

  constructor(session) {
    this.session = session
  }

  get rewritten() {
    return this.#generation !== this.session.surface.contentGeneration
  }

  /** Whether anything has happened since the last `update`. */
  get stale() {
    return this.rewritten || this.#read < this.session.surface.nodes.length
  }

  update() {
    const {nodes, contentGeneration} = this.session.surface
    if (this.rewritten) [this.entries, this.system, this.blanks, this.#read] = [[], '', [], 0]
    this.#generation = contentGeneration
    for (; this.#read < nodes.length; this.#read++) this.#take(nodes[this.#read], this.#read)
    return this
  }

  #take(seq, position) {
    const event = this.session.eventAt(seq)
    const message = this.session.deriveEventMessage(event)
    // Developer messages announce tool changes, and DSH voids them whenever the surface is edited.
    if (!message || message.role === 'developer') return
    if (message.role === 'system') this.system = message.content.map(block => block.text).join('')
    else if (message.role === 'tool' || message.content.length) {
      this.entries.push({...entryOf(message, event), seq, position})
    } else if (message.source.kind === 'contextui') this.blanks.push(seq)
  }
}
