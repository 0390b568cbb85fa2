/** Safari has no `Symbol.dispose`. This must run before any class that has such a method is defined. */

Object.assign(Symbol, Symbol.dispose ? {} : { dispose: Symbol.for("Symbol.dispose") });
