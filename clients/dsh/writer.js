// Appending a plan's changes to DSH's log. Nothing here awaits, so nothing comes in between.
import {randomUUID} from 'node:crypto'

export const APPEND = {surfaceOp: 'append'}

/** A message to append. DSH's chat would show a copy of the person's words as said twice. */
export function fresh({pruned, ...message}) {
  const source = message.source?.kind === 'user' ? {kind: 'contextui-copy'} : message.source
  return {...message, id: randomUUID(), source}
}

/** The log cannot remove a node; it can only put an empty one in its place. */
export const blank = (details = {}) => fresh({role: 'user', content: [], source: {kind: 'contextui', ...details}})

const over = (seqs, also = []) => ({
  surfaceOp: {op: 'replace', startSeq: seqs[0], endSeq: seqs.at(-1)},
  sourceEventSeqs: [...also, ...seqs],
})

export class Writer {
  #prices

  constructor(ctx, session, turn) {
    Object.assign(this, {ctx, session, turn})
  }

  apply(changes) {
    for (const change of changes) this[change.type](change)
  }

  append({message}) {
    this.session.append('user/message', fresh(message), APPEND)
  }

  swap({seqs, message}) {
    this.#replace(seqs, 'user/message', message ? fresh(message) : blank())
  }

  /** DSH gives no provider an empty developer message, but takes one only inside a step. */
  hide(seqs, step) {
    this.#replace(seqs, 'developer/message', {turn: this.turn, step, message: {...blank(), role: 'developer'}})
  }

  stub({seqs, message: {content}}) {
    const {data} = this.session.eventAt(seqs[0])
    this.#replace(seqs, 'tool/result', {...data, message: {...data.message, content}})
  }

  /** A swap that DSH's own pages show as a compaction. */
  fold({seqs, message}) {
    const {session, turn} = this
    const compactionId = randomUUID()
    const summary = {compactionId, summary: message.content, ...this.#cost(seqs), provider: 'contextui', model: 'fold'}
    const record = [
      session.append('compaction/start', {compactionId, turn}).seq,
      session.append('compaction/summary', summary).seq,
    ]
    const checkpoint = fresh({...message, source: {kind: 'compact-checkpoint', compactionId}})
    session.append('user/message', checkpoint, over(seqs, record))
    session.append('compaction/end', {compactionId, turn})
  }

  #replace(seqs, type, data) {
    this.session.append('compaction/prune', this.#cost(seqs))
    this.session.append(type, data, over(seqs))
  }

  /** DSH's token meter subtracts this. */
  #cost(seqs) {
    this.#prices ??= new Map(this.ctx.tokenMeter.measure(this.session).nodes.map(n => [n.seq, n.heuristicTokens]))
    return {
      shadowedRange: {start: seqs[0], end: seqs.at(-1)},
      shadowedSeqs: seqs,
      shadowedTokenCount: seqs.reduce((total, seq) => total + this.#prices.get(seq), 0),
    }
  }
}
