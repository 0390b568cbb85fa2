/**
 * The first click of a double click may move the page, or change the view. The second is ignored if
 * it lands on a button or a link other than the one that was pressed.
 */
export function guardDoubleClicks(root: HTMLElement): void {
  let pressed: Element | null = null;
  function check(event: MouseEvent): void {
    const control = (event.target as Element).closest("button, a");
    if (event.detail < 2) pressed = control;
    else if (control && control !== pressed) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  root.addEventListener("click", check, { capture: true });
}
