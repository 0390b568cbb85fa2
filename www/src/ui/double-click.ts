/**
 * The first click of a double click may turn Stop into Record, or Cancel into Retry. The second is
 * ignored if it lands on a button other than the one that was pressed.
 */
export function guardDoubleClicks(root: HTMLElement): void {
  let pressed: string | undefined;
  function check(event: MouseEvent): void {
    const button = (event.target as Element).closest("button");
    const name = button ? (button.ariaLabel ?? button.textContent) : undefined;
    if (event.detail < 2) pressed = name;
    else if (button && name !== pressed) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  root.addEventListener("click", check, { capture: true });
}
