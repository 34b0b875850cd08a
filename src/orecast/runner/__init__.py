"""What the public functions share: opening a study in any form, checking arguments, and jobs for many targets."""
