// What the server would refuse is described to it instead, and stays as it is in DSH.
import {createHash} from 'node:crypto'

const DEEPEST = 90
const LONGEST_CHARS = 32 * 2 ** 20
const END_CHARS = 500_000

export class Placeholders {
  #originals = new Map()

  /** Only the offending value is replaced, so that the server still sees calls and results. */
  sendable(value, depth = 0) {
    if (typeof value === 'string' && value.length > LONGEST_CHARS) {
      return this.#keep(value, [value.slice(0, END_CHARS), describe(value), value.slice(-END_CHARS)].join('\n'))
    }
    if (depth === DEEPEST && isNested(value)) return this.#keep(value, describe(value))
    return mapInner(value, inner => this.sendable(inner, depth + 1))
  }

  /** An undo hands messages back, and must not hand back our description of them. */
  restore(value) {
    if (!this.#originals.size) return value
    return this.#originals.get(value) ?? mapInner(value, inner => this.restore(inner))
  }

  #keep(value, text) {
    this.#originals.set(text, value)
    return text
  }
}

/** The same after a restart, so that the message keeps its folds. */
function describe(value) {
  const fingerprint = createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16)
  return `[${typeof value} ${fingerprint}, not sent to contextui]`
}

const isNested = value => typeof value === 'object' && value !== null

function mapInner(value, change) {
  if (Array.isArray(value)) return value.map(inner => change(inner))
  if (!isNested(value)) return value
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, change(inner)]))
}
